#!/usr/bin/env bash
# Debian packages, for ./dev and .ci/run to source.

# shellcheck disable=SC2034 # Read by the scripts that source this one.
build_packages=(
  g++ cmake ninja-build pkgconf ccache mold tzdata
  protobuf-compiler protobuf-compiler-grpc libprotobuf-dev libgrpc++-dev libabsl-dev libc-ares-dev
  libboost1.81-dev libboost-program-options1.81-dev libboost-test1.81-dev libboost-url1.81-dev
  libarchive-dev libcaf-dev libexpected-dev libjemalloc-dev liblmdb-dev libre2-dev libspdlog-dev
  libcrypt-dev libcurl4-openssl-dev libncurses-dev libssl-dev libyaml-dev rapidjson-dev zlib1g-dev
)

as_root() {
  if ((EUID == 0)); then "$@"; else sudo "$@"; fi
}

# Prints nothing for a package that is not installed.
installed_version() {
  dpkg-query --show --showformat='${db:Status-Status} ${Version}\n' "$1" 2>/dev/null |
    sed -n 's/^installed //p' | head -n 1 || true
}

# --no-remove: if a package conflicts with one that the user has, such as another Boost, the choice
# is theirs.
apt_install() {
  as_root apt-get update -qq
  as_root env DEBIAN_FRONTEND=noninteractive \
    apt-get install -qq --no-install-recommends --no-remove "$@"
}

install_packages() {
  local package missing=()
  for package in "$@"; do
    [[ -n $(installed_version "$package") ]] || missing+=("$package")
  done
  ((${#missing[@]} > 0)) || return 0
  echo "Installing ${missing[*]}"
  apt_install "${missing[@]}"
}

debian_source() {
  # shellcheck disable=SC2016 # The format is apt's.
  apt-get indextargets --format '$(REPO_URI)' 'Origin: '"$1" 'Codename: '"$2" | sed -n 1p
}

# Debian 12's own libraft lacks safety fixes. The backport comes from wherever this machine already
# gets Debian.
install_libraft() {
  dpkg --compare-versions "$(installed_version libraft-dev)" lt 0.22.1 || return 0
  echo "Installing libraft-dev from bookworm-backports"
  as_root apt-get update -qq
  if [[ -z $(debian_source 'Debian Backports' bookworm-backports) ]]; then
    local address
    address=$(debian_source Debian bookworm)
    if [[ -z $address ]]; then
      echo "apt has no source for Debian 12: install libraft-dev 0.22.1 or later yourself" >&2
      return 1
    fi
    echo "deb $address bookworm-backports main" |
      as_root tee /etc/apt/sources.list.d/troupe-backports.list
  fi
  apt_install libraft-dev/bookworm-backports libraft0/bookworm-backports
}
