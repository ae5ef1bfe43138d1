# shellcheck shell=bash disable=SC2154 # hack/check-image sets root, programs and ramdisk
# The Containerfile's two stages, made in the current folder as context/ and image/.

# steps STAGE: prints the instructions of the first stage or the second, each on one line.
steps() {
  sed -E '/^\s*(#|$)/d' "$root/Containerfile" | sed -e ':join' -e '/\\$/ { N; s/\\\n//; b join }' |
    awk -v wanted="$1" '$1 == "FROM" { stage++ } stage == wanted || stage > 2'
}

# copy FOLDER SOURCE... TARGET: as COPY does, from the checkout less what .dockerignore names.
copy() {
  local target=$1/${*: -1} source
  for source in "${@:2:$#-2}"; do
    rm -rf offered && mkdir offered
    tar --create --directory "$root" --anchored --exclude-from "$root/.dockerignore" "$source" | tar -x -C offered || true
    [[ -e offered/$source ]] || die "COPY names $source, which is missing or in .dockerignore"
    place "offered/$source" "$target"
  done
}

# place SOURCE TARGET
place() {
  if [[ -d $1 || $2 == */ ]]; then as_root mkdir -p "$2"; else as_root mkdir -p "${2%/*}"; fi
  if [[ -d $1 ]]; then as_root cp -r "$1/." "$2"; else as_root cp "$1" "$2"; fi
}

# Sets `release`, `workdir` and `built`, which has the RUN lines.
make_context() {
  local instruction rest rust
  rust=$(sed -n 's/^rust-version = "\(.*\)"/\1/p' "$root/Cargo.toml")
  built=''
  while read -r instruction rest; do
    case $instruction in
      FROM)
        [[ $rest =~ /rust:"$rust"-([a-z]+)\ AS\ build$ ]] || die "the first stage must be rust:$rust-RELEASE AS build"
        release=${BASH_REMATCH[1]}
        ;;
      WORKDIR) workdir=$rest ;;
      COPY)
        # shellcheck disable=SC2086 # a list
        copy context $rest
        ;;
      RUN)
        built+=" $rest "
        check_scripts "$rest"
        ;;
      *) die "cannot follow $instruction in the build stage" ;;
    esac
  done < <(steps 1)
}

# need PATH WHO
need() {
  diff -r "$root/$1" "context/$1" >/dev/null || die "$2 needs $1, which the build stage has not copied by then"
}

# check_scripts COMMAND: those of hack/ that it runs, their folders, and the files that they name.
check_scripts() {
  local script file
  while read -r script; do
    need "$script" RUN
    [[ -x context/$script ]] || die "$script is not executable"
    [[ ! -d $root/$script.d ]] || need "$script.d" "$script"
    while read -r file; do
      need "$file" "$script"
    done < <(grep -oP '([$]root/(?!target)|source=)\K[\w./-]+' "context/$script")
  done < <(grep -oP 'hack/[\w-]+' <<<"$1")
}

# The compiler's own list of what it read has the files of include_str! too.
check_context() {
  local files file checkout=''
  # Unlike `cargo tree`, this fails for a benchmark that Cargo.toml names and the context lacks.
  quietly cargo fetch --locked --target x86_64-unknown-linux-gnu --manifest-path context/Cargo.toml
  # shellcheck disable=SC2162 # a backslash there escapes a space
  read -a files <"$programs/rackwright.d"
  for file in "${files[@]}"; do
    [[ $file != */src/lib.rs ]] || checkout=${file%/src/lib.rs}
  done
  [[ -n $checkout ]] || die "$programs/rackwright.d does not list src/lib.rs"
  for file in "${files[@]:1}" "$checkout/src/bin/rackwright-agent.rs"; do
    need "$(realpath --canonicalize-missing --relative-to "$checkout" "$file")" cargo
  done
}

# What debian:RELEASE-slim is made from: the minimal system, without manuals and translations.
bootstrap() {
  open_packages "$PWD/apt"
  debian_sources main >sources.list
  grep -q " $release " sources.list || die "needs Debian $release, as the image is"
  mirror_settings >mirror.conf
  printf 'path-exclude=/usr/share/%s/*\n' doc info locale man >slim.conf
  quietly as_root mmdebstrap --mode=root --variant=minbase --aptopt="$PWD/mirror.conf" --dpkgopt="$PWD/slim.conf" \
    "$release" image sources.list
  as_root cp /etc/hosts image/etc/
}

# stand_in PATH: prints what takes the place of that product of the build stage.
stand_in() {
  case $1:$built in
    "$workdir/target/release/rackwright:"*" cargo build --release "*"--bin rackwright "*) echo "$programs/rackwright" ;;
    "$workdir/target/ramdisk:"*" hack/ramdisk "*) echo "$ramdisk" ;;
    *) die "the build stage does not make $1" ;;
  esac
}

# Sets `user` and `entrypoint`.
# shellcheck disable=SC2034 # run.sh reads them
make_image() {
  local instruction rest words source
  user=0:0 entrypoint=''
  while read -r instruction rest <&3; do
    read -ra words <<<"$rest"
    case "$instruction $rest" in
      "FROM "*"/debian:$release-slim") bootstrap ;;
      "RUN "*) quietly contained rw "$user" sh -c "$rest" ;;
      "COPY --from=build "*)
        source=$(stand_in "${words[1]}")
        place "$source" "image${words[2]}"
        ;;
      "COPY "*) copy image "${words[@]}" ;;
      "USER "*) user=$rest ;;
      "ENTRYPOINT "*) entrypoint=$(tr -d '[]"' <<<"$rest") ;;
      'CMD ["run"]') ;;
      *) die "cannot follow this in the final stage: $instruction $rest" ;;
    esac
  done 3< <(steps 2)
  [[ $user =~ ^[1-9][0-9]*:[0-9]+$ ]] || die "USER must be UID:GID and not root, or runAsNonRoot refuses the image"
}
