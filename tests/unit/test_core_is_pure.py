"""The scheduling core does no I/O and reads no clock, going by what its library calls."""

import re
import subprocess

from support.paths import BUILD

# Add a function here only if it works on its arguments alone.
PURE = re.compile(
    r"""
    rw_(_\w+ | message_\w+ | cpuset_(new|parse|format) | (set|take)_string | \w*text | enum_name
        | error_quark | parse_count | topology_core_depth | traffic_check | limit_after_resize)
    | g_(array|ascii|bytes|direct|hash_table|ptr_array|queue|rc_box|sequence|string|strv)_\w+
    | g_(str\w+ | intern_string | free | (m|re)alloc\w* | memdup2 | (set|prefix)_error)
    | g_(log | return_if_fail_warning | assertion_message\w*)  # for our own bugs
    | hwloc_(bitmap|cpukinds|distances|obj)_\w+ | hwloc_get_(nb)?objs?_by_\w+
    | hwloc_(get_type_depth | topology_destroy | topology_get_topology_nodeset)
    | SCOTCH_(arch|context|graph|strat)(?!Load|Save)\w+ | cblas_\w+ | gsl_(blas|linalg|matrix)_\w+
    | (cbrt|sqrt|pow|hypot|exp(2|m1)?|ldexp|log(10|1p|2)?|erfc?|tanh)f?
    | (ceil|floor|trunc|l{0,2}(round|rint)|fabs|fmax|fmin|fmod)f?
    | (__)?mem(cmp|cpy|move|set)(_chk)? | str(r?chr|n?cmp|len) | qsort
    | __(asan|ubsan|gcov|stack_chk)_\w+ | _GLOBAL_OFFSET_TABLE_
    | protobuf_c_(empty_string | message_get_packed_size)
    """,
    re.VERBOSE,
)


def symbols(which):
    library = BUILD / "coordinator" / "librw_core.a"
    listed = subprocess.check_output(["nm", "--just-symbols", which, library], text=True)
    return set(listed.split())


def test_the_core_calls_only_pure_functions():
    called = symbols("--undefined-only") - symbols("--defined-only")
    assert "g_free" in called
    assert sorted(name for name in called if not PURE.fullmatch(name)) == []


def test_clocks_and_io_are_not_taken_for_pure():
    impure = ["rw_now", "g_get_real_time", "clock_gettime", "open", "g_print", "sqlite3_step"]
    assert [name for name in impure if PURE.fullmatch(name)] == []
