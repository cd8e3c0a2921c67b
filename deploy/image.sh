# shellcheck shell=bash
# Makes container images from this machine's own files, with no container engine.

# add_files ROOT PATH...: copies files and folders to the same paths under ROOT, following links.
add_files() { cp --recursive --dereference --parents --target-directory "$@"; }

# libraries_of FILE...: prints the shared libraries that they load, and the loader.
libraries_of() {
    local found
    found=$(ldd "$@" 2>/dev/null) || true # it fails for a static program
    ! grep 'not found' <<<"$found" >&2 || return 1
    sed -nE 's|^\t(.* => )?(/.*) \(0x.*|\2|p' <<<"$found" | xargs -r -d '\n' realpath -s | sort -u
}

# add_libraries ROOT FILE...
add_libraries() {
    local list libraries
    list=$(libraries_of "${@:2}")
    mapfile -t libraries <<<"$list"
    add_files "$1" "${libraries[@]}"
}

# add_busybox ROOT: a shell and the usual commands.
add_busybox() {
    local applet
    install -D "$(command -v busybox)" "$1/bin/busybox"
    install -d -m 1777 "$1/tmp"
    for applet in $(busybox --list); do [[ -e $1/bin/$applet ]] || echo "$1/bin/$applet"; done |
        busybox xargs -n 1 busybox ln -s busybox
}

# full_image_name NAME:TAG: containerd stores a name as it is given, but looks up the full one.
full_image_name() {
    [[ $1 =~ ^([A-Za-z0-9.-]+(:[0-9]+)?/)?[a-z0-9][a-z0-9._/-]*:[A-Za-z0-9_][A-Za-z0-9._-]*$ ]] ||
        { echo "'$1' is not NAME:TAG, such as rankwise:0.1.0" >&2 && return 1; }
    if [[ $1 != */* ]]; then
        echo "docker.io/library/$1"
    elif [[ ${1%%/*} =~ [.:]|^localhost$ ]]; then
        echo "$1"
    else
        echo "docker.io/$1"
    fi
}

# The same files always give the same archive.
pack_folder() { tar --sort=name --mtime=@0 --owner=0 --group=0 --numeric-owner -C "$1" -c "${@:2}"; }

# add_blob LAYOUT TYPE: stores standard input, and prints the fields of its descriptor.
add_blob() {
    local sum
    cat >"$1/blob"
    sum=$(sha256sum <"$1/blob" | cut -d' ' -f1)
    printf '"mediaType":"application/vnd.oci.image.%s","size":%s,"digest":"sha256:%s"' \
        "$2" "$(stat -c %s "$1/blob")" "$sum"
    mv "$1/blob" "$1/blobs/sha256/$sum"
}

# pack_image NAME:TAG ROOT ARCHIVE SETTINGS: writes an OCI archive of one layer. SETTINGS are fields
# of the image's configuration, such as "Cmd":["sh"].
pack_image() {
    local name layout arch layer config manifest
    name=$(full_image_name "$1")
    layout=$(mktemp -d)
    mkdir -p "$layout/blobs/sha256"
    chmod 755 "$2"
    arch=$(uname -m | sed 's/x86_64/amd64/; s/aarch64/arm64/')
    layer=$(pack_folder "$2" . | add_blob "$layout" layer.v1.tar)
    config=$(add_blob "$layout" config.v1+json <<END
{"architecture":"$arch","os":"linux","rootfs":{"type":"layers","diff_ids":[${layer##*\"digest\":}]},
 "config":{"Env":["PATH=/usr/local/bin:/usr/sbin:/usr/bin:/sbin:/bin"],$4}}
END
    )
    manifest=$(add_blob "$layout" manifest.v1+json <<END
{"schemaVersion":2,"mediaType":"application/vnd.oci.image.manifest.v1+json",
 "config":{$config},"layers":[{$layer}]}
END
    )
    cat >"$layout/index.json" <<END
{"schemaVersion":2,"manifests":[{$manifest,"annotations":
 {"io.containerd.image.name":"$name","org.opencontainers.image.ref.name":"$name"}}]}
END
    echo '{"imageLayoutVersion":"1.0.0"}' >"$layout/oci-layout"
    pack_folder "$layout" oci-layout index.json blobs >"$3"
    rm -r "$layout"
}
