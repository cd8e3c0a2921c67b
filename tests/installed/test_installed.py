"""An installation works with the checkout gone. Each is tried in a mount namespace of its own."""

import os
import shutil
import subprocess

from support.jobs import needs_root
from support.paths import BIN, BUILD, ROOT


def without_the_checkout(folder, script):
    shutil.copy(ROOT / "tests/installed/use.sh", folder)
    script = f"mount -t tmpfs gone '{ROOT}'\n{script}"
    user = ["--map-root-user"] if os.geteuid() != 0 else []
    env = {"PATH": "/usr/sbin:/usr/bin:/sbin:/bin", "HOME": str(folder)}
    command = ["unshare", *user, "--mount", "bash", "-euxo", "pipefail", "-c", script]
    done = subprocess.run(command, cwd=folder, env=env, capture_output=True, text=True)
    assert done.returncode == 0, done.stdout + done.stderr
    assert "all of it works" in done.stdout


def test_cmake_install_under_any_prefix(tmp_path):
    prefix = tmp_path / "opt"
    subprocess.run(["cmake", "--install", BUILD, "--prefix", prefix], check=True)
    assert set(os.listdir(prefix / "libexec/rankwise")) == set(os.listdir(BIN))
    assert (prefix / "share/zsh/site-functions/_rankwise").exists()
    without_the_checkout(
        tmp_path, "PATH=$PWD/opt/bin:$PATH PKG_CONFIG_PATH=$PWD/opt/lib/pkgconfig ./use.sh"
    )


@needs_root
def test_the_debian_package_installs_and_leaves_nothing_when_purged(tmp_path):
    built = subprocess.check_output([ROOT / "deploy/build-package", tmp_path], text=True).strip()
    needs = subprocess.check_output(["dpkg-deb", "--field", built, "Depends"], text=True)
    assert all(name in needs for name in ("openmpi-bin", "libgrpc", "libhwloc", "libscotch"))
    without_the_checkout(
        tmp_path,
        f"""
        mount -t tmpfs run /run
        mkdir /run/user && install -m 755 use.sh /run/user && chown nobody /run/user
        for tree in usr etc var; do
            mkdir /run/$tree /run/$tree.work
            layers=lowerdir=/$tree,upperdir=/run/$tree,workdir=/run/$tree.work
            mount -t overlay -o $layers $tree /$tree
        done
        dpkg --install --no-triggers --path-include='*' {built}
        getent group rankwise-admin
        test -f /usr/lib/systemd/system/rankwise.service
        test -f /usr/share/bash-completion/completions/rankwise
        test -f /usr/share/zsh/vendor-completions/_rankwise
        cd /run/user
        HOME=$PWD setpriv --reuid nobody --regid nogroup --clear-groups ./use.sh
        mkdir -m 711 /var/lib/rankwise
        dpkg --purge --no-triggers rankwise
        test -z "$(find /run/usr /run/var -ipath '*rankwise*' ! -type c)"
        """,
    )
