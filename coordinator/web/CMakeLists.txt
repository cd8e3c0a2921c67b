# Bundles the dashboard in the build folder, where its npm packages go too.
find_program(NPM npm REQUIRED)

set(out ${CMAKE_CURRENT_BINARY_DIR})
set(manifest .npmrc package.json package-lock.json)
set(installed ${out}/node_modules/.package-lock.json)
list(TRANSFORM manifest PREPEND ${CMAKE_CURRENT_SOURCE_DIR}/)
add_custom_command(
    OUTPUT ${installed}
    COMMAND ${CMAKE_COMMAND} -E copy ${manifest} .
    COMMAND ${NPM} ci --omit=dev --prefer-offline --loglevel=error
    DEPENDS ${manifest})

file(GLOB_RECURSE sources CONFIGURE_DEPENDS src/*)
set(bundle index.html icon.svg main.js main.css)
list(TRANSFORM bundle PREPEND ${out}/bundle/)
add_custom_command(
    OUTPUT ${bundle}
    COMMAND ${CMAKE_COMMAND} -E env NODE_PATH=${out}/node_modules
            ${out}/node_modules/.bin/esbuild src/main.tsx src/index.html src/icon.svg
            --loader:.html=copy --loader:.svg=copy --bundle --minify --target=es2022
            --log-level=warning --outdir=${out}/bundle
    DEPENDS ${installed} ${sources} tsconfig.json
    WORKING_DIRECTORY ${CMAKE_CURRENT_SOURCE_DIR})

add_custom_target(rw_web DEPENDS ${bundle})
add_dependencies(rw_api rw_web)
set_source_files_properties(
    ../api/site.c TARGET_DIRECTORY rw_api
    PROPERTIES OBJECT_DEPENDS "${bundle}" COMPILE_DEFINITIONS RW_WEB_BUNDLE="${out}/bundle")
