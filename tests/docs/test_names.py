"""All that the manual names exists, and its page of settings leaves none out."""

import functools
import re
import subprocess

import pytest
import yaml

from support import manual
from support.paths import BIN, ROOT

each_page = pytest.mark.parametrize("page", manual.PAGES)
OPTION = re.compile(r"(?<![\w-])--[a-z][a-z0-9-]*")
DAEMONS = ["rankwise-coordinator", "rankwise-agent"]
# Other people's programs, whose options are not ours to check; and such options that stand alone.
FOREIGN = re.compile(
    r"(apptainer|apt|cc|cmake|curl|grpcurl|helm|kubectl(?! rankwise)|mpirun|npm|ompi_info|pip"
    r"|pkg-config|sacct|sbatch|systemctl|systemd-run|time|\$bed exec) "
)
FOREIGN_OPTIONS = {"--bind-to", "--map-by", "--oversubscribe", "--parsable", "--parsable2"}
FOREIGN_OPTIONS |= {"--partition", "--prefix", "--root-dir"}
KUBECTL_OPTIONS = {"--namespace", "--context", "--kubeconfig"}
FOLDERS = "agent|common|coordinator|deploy|docs|proto|tests|tools"


@functools.cache
def help_of(program, *command):
    return subprocess.check_output([BIN / program, *command, "--help"], text=True)


def options_of(program, *command):
    return set(re.findall(r"^  (?:-\w, )?(--[\w-]+)", help_of(program, *command), re.M))


def commands():
    return re.findall(r"^  (\w+) +[A-Z]", help_of("rankwise"), re.M)


@functools.cache
def source(*patterns):
    paths = [path for pattern in patterns for path in ROOT.glob(pattern)]
    return "".join(path.read_text() for path in paths if path.is_file())


def product():
    return source(*(f"{top}/**/*.[ch]" for top in ["agent", "common", "coordinator", "tools"]))


@functools.cache
def every_option():
    ours = [options_of("rankwise", name) for name in commands()] + [*map(options_of, DAEMONS)]
    slurms = re.findall(r'{"([\w-]+)",', source("common/sbatch_options.c", "tools/srun/main.c"))
    return set().union(*ours, KUBECTL_OPTIONS, FOREIGN_OPTIONS, (f"--{name}" for name in slurms))


def spans(page):
    return [span.replace("\n", " ") for span in re.findall(r"`([^`]+)`", manual.prose(page))]


def phrases(page):
    """Each simple command, comment and span of code."""
    texts = [block.text.replace("\\\n", "") for block in manual.blocks(page, "sh")] + spans(page)
    parts = [part for text in texts for part in re.split(r"\n|;|&&| \| |[$<]\(| #", text)]
    return [re.sub(r"^(sudo |\$pod |[A-Z_]+=\S+ )*", "", part.strip()) for part in parts]


def options_for(phrase):
    """Those that the phrase may have."""
    program, command, *_ = phrase.removeprefix("kubectl ").split() + ["", ""]
    if program == "rankwise" and re.fullmatch(r"[a-z]+", command):
        assert command in commands(), phrase
        program, command = command, ""
    if program in commands():
        return options_of("rankwise", program) | KUBECTL_OPTIONS
    if program in DAEMONS:
        return options_of(program)
    if program.startswith("tools/") and (ROOT / program).is_file():
        return set(OPTION.findall(source(program)))
    if program.startswith("build/tests/"):
        code = source(program.removeprefix("build/") + "/*.c")
        return {f"--{name}" for name in re.findall(r'{"([\w-]+)",', code)}
    return every_option()


@each_page
def test_commands_and_options_exist(page):
    for phrase in phrases(page):
        if not FOREIGN.match(phrase):
            own = phrase.split(" -- ")[0]
            assert set(OPTION.findall(own)) - options_for(own) == set(), phrase


@each_page
def test_paths_exist(page):
    named = re.findall(rf"(?<![\w/.-])(?:{FOLDERS})/[\w/.-]*\w", " ".join(phrases(page)))
    named = set(named) - {"deploy/rankwise-coordinator"}  # a Deployment, to kubectl
    # The formats of tests/data are numbered, and N stands for any.
    assert [path for path in named if not (ROOT / path.removesuffix("/N")).exists()] == []


@each_page
def test_variables_exist(page):
    named = set(re.findall(r"RANKWISE_[A-Z_]+", manual.PAGES[page].read_text()))
    code = product() + source("CMakeLists.txt", "tools/resize/*.cmake", "tests/support/*.py")
    assert named - set(re.findall(r"RANKWISE_[A-Z_]+", code)) == set()


def test_annotations_exist():
    known = set(re.findall(r'(?:RW_PREFIX "|"rankwise\.io/)([\w-]+)', product()))
    known |= set(re.findall(r'g_str_equal\(name, "([\w-]+)"', source("coordinator/kube/spec.c")))
    options = set(re.findall(r'^    {"([\w-]+)",', source("common/options.c"), re.M))
    texts = "".join(path.read_text() for path in manual.PAGES.values())
    listed = first_column("kubernetes.md", "Annotations")
    named = set(re.findall(r"(?<![\w.])rankwise\.io/([\w-]+)", texts)) - {"controller"}
    assert (named | listed) - known - options == set()


def anchors(path):
    headings = re.findall(r"^#+ (.*)", manual.FENCED.sub("", path.read_text()), re.M)
    return {re.sub(r"[^\w -]", "", heading.lower()).replace(" ", "-") for heading in headings}


@each_page
def test_links_resolve(page):
    for link in re.findall(r"\]\((?!https?:)([^)]+)\)", manual.prose(page)):
        name, _, anchor = link.partition("#")
        target = manual.PAGES[page].parent / (name or page)
        assert target.exists() and (not anchor or anchor in anchors(target)), link


def test_the_readme_leads_to_every_page():
    reached = ["README.md"]
    for page in reached:
        reached += set(re.findall(r"\]\((?:docs/)?([\w-]+\.md)", manual.prose(page))) - {*reached}
    assert manual.PAGES.keys() - reached == set()


def chart_values():
    def leaves(values, prefix):
        for key, value in values.items():
            is_group = isinstance(value, dict) and value and key != "resources"
            yield from leaves(value, f"{prefix}{key}.") if is_group else [prefix + key]

    return set(leaves(yaml.safe_load(source("deploy/helm/rankwise/values.yaml")), ""))


@each_page
def test_chart_values_exist(page):
    groups = "|".join({value.split(".")[0] for value in chart_values() if "." in value})
    named = re.findall(rf"(?<![\w./-])(?:{groups})\.\w+", " ".join(phrases(page)))
    files = (".log", ".csv", ".pgm", ".dat", ".path", ".proto", ".yaml")
    assert {name for name in named if not name.endswith(files)} - chart_values() == set()
    # A word in camel case is a value too, or a field of Kubernetes.
    words = {span for span in spans(page) if re.fullmatch(r"[a-z]+([A-Z][a-z]+)+", span)}
    known = product() + source("deploy/helm/rankwise/**/*.yaml")
    assert {word for word in words if word not in known} == set()


def section(page, heading):
    return manual.prose(page).split(f"\n## {heading}\n")[1].split("\n## ")[0]


def first_column(page, heading):
    cells = re.findall(r"^\| (.*?) \|", section(page, heading), re.M)
    return set(re.findall(r"`([^` ]+)[^`]*`", " ".join(cells)))


def test_every_setting_is_on_the_page_of_settings():
    named = set(OPTION.findall(manual.prose("configuration.md"))) | {"--help", "--json"}
    assert options_of("rankwise", "up").union(*map(options_of, DAEMONS)) - named == set()
    assert chart_values() - set(spans("configuration.md")) == set()


def test_every_command_is_on_the_page_of_commands():
    assert first_column("commands.md", "Commands") == set(commands())


def test_every_option_of_a_job_is_there_too():
    listed = first_column("commands.md", "A job's options") - {"-n"}
    assert listed == options_of("rankwise", "submit") - {"--help"}


def test_every_method_is_on_the_page_of_the_api():
    methods = re.findall(r"^  rpc (\w+)", source("proto/rankwise/v1/admin.proto"), re.M)
    assert first_column("api.md", "Methods") == set(methods)
