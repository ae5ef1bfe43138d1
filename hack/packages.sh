# shellcheck shell=bash
# Fetches and unpacks the distribution's packages, with no root and nothing installed. Source it after common.sh.

# need_tools PROGRAM...
need_tools() {
  local tool
  command -v apt-get >/dev/null || die "needs apt, whose packages it unpacks"
  [[ $(dpkg --print-architecture) == amd64 ]] || die "needs an amd64 system"
  PATH=$PATH:/usr/sbin:/sbin
  for tool in "$@"; do
    command -v "$tool" >/dev/null || die "$tool is missing: run hack/vm-tools"
  done
}

# quietly COMMAND...: shows its output only if it fails.
quietly() {
  local output
  output=$("$@" 2>&1) || die "failed: $*"$'\n'"$output"
}

# as_root COMMAND...: for what installs a whole system. Nothing else here needs it.
as_root() {
  if ((EUID == 0)); then "$@"; else sudo --preserve-env=http_proxy,https_proxy,no_proxy "$@"; fi
}

# open_packages DIR: reads the machine's apt sources, and keeps lists and downloads in DIR.
# Lists of our own cannot name a kernel that has since left the mirror. To this apt, nothing is installed.
open_packages() {
  apt_dir=$1
  mkdir -p "$apt_dir"/{lists,archives}/partial
  : >"$apt_dir/status"
  apt_options=(
    -qq -o "Dir::State::Lists=$apt_dir/lists" -o "Dir::State::status=$apt_dir/status" -o "Dir::Cache=$apt_dir"
    -o "APT::Sandbox::User=$(id -un)" -o Debug::NoLocking=true -o Acquire::Retries=3
  )
  # The machine's own hooks after an update are for its own lists.
  printf '#clear APT::Update::%s;\n' Post-Invoke Post-Invoke-Success >"$apt_dir/apt.conf"
  apt_options+=(-c "$apt_dir/apt.conf")
  apt-get "${apt_options[@]}" update >&2
}

# debian_sources COMPONENT...: prints a sources.list for those components of the machine's Debian mirrors.
debian_sources() {
  # shellcheck disable=SC2016 # apt expands these
  apt-get "${apt_options[@]}" indextargets --format '$(REPO_URI) $(RELEASE)' \
    'Origin: Debian' 'Component: main' 'Created-By: Packages' |
    awk -v components="$*" '!seen[$0]++ { print "deb", $0, components } END { exit !NR }' ||
    die "needs Debian: apt's sources name no Debian mirror"
}

# mirror_settings: prints the part of apt's configuration that this machine needs in order to reach its mirror.
mirror_settings() {
  apt-config dump | sed -nE '/^Acquire::(Check-|https?::)/p'
}

# use_sources FILE: from now on, only the sources in FILE.
use_sources() {
  apt_options+=(-o "Dir::Etc::SourceList=$1" -o Dir::Etc::SourceParts=-)
  apt-get "${apt_options[@]}" update >&2
}

has_package() {
  [[ -n $(apt-cache "${apt_options[@]}" show "$1" 2>/dev/null) ]]
}

# kernel_package METAPACKAGE...: prints the kernel that the first one which apt knows stands for.
kernel_package() {
  apt-cache "${apt_options[@]}" depends "$@" 2>/dev/null |
    awk '/Depends: linux-image-[0-9]/ && !seen++ { print $2 } END { exit !seen }' ||
    die "apt knows no kernel package"
}

# with_dependencies PACKAGE...: prints them and all that they depend on.
with_dependencies() {
  apt-get "${apt_options[@]}" --simulate --no-install-recommends install "$@" | awk '$1 == "Inst" { print $2 }'
}

# merged_usr DIR: makes a root in which /bin and /usr/bin, and so on, are one.
merged_usr() {
  local folder
  for folder in bin sbin lib lib64; do
    mkdir -p "$1/usr/$folder"
    ln -sfn "usr/$folder" "$1/$folder"
  done
}

# unpack_packages DIR PACKAGE...
unpack_packages() {
  local into=$1 files file
  shift
  # apt names only what the current folder lacks, so it is asked in one that has no packages.
  files=$(cd "$apt_dir/lists" && apt-get "${apt_options[@]}" download --print-uris "$@" | awk '{ print $2 }')
  (cd "$apt_dir/archives" && apt-get "${apt_options[@]}" download "$@" >&2)
  merged_usr "$into"
  for file in $files; do
    dpkg-deb --fsys-tarfile "$apt_dir/archives/$file" |
      tar --extract --keep-directory-symlink --no-same-owner --directory "$into"
  done
}

# initramfs_of DIR: prints the cpio archive.
initramfs_of() {
  (cd "$1" && find . -mindepth 1 | LC_ALL=C sort | cpio --quiet --create --format=newc --owner=0:0)
}
