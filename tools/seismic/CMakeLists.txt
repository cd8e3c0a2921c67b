rw_program(rankwise-seismic . rankwise-resize m)
target_compile_options(rankwise-seismic PRIVATE -O3)
# When linking, this only flushes denormal numbers to zero. A wave's faint front is full of them.
target_link_options(rankwise-seismic PRIVATE -ffast-math)
