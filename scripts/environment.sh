# Sourced by run and test: the system packages and the virtual environment that they need.

root=$(cd "$(dirname "${BASH_SOURCE[0]}")/.." && pwd)
venv=$root/.venv

note() { echo "$(basename "$0"): $*" >&2; }

# Installs whichever of these Debian packages are missing. It fails if it may not, and says what is missing.
install_packages() {
  if ! command -v dpkg-query >/dev/null || ! command -v apt-get >/dev/null; then
    [[ -e $venv/.installed || $(uname) != Linux ]] || note "this is not Debian; if something fails, install your system's equivalents of: $*"
    return 0
  fi
  local package answer missing=() as_root=()
  for package; do
    # Newer releases add t64 to some names.
    [[ $(dpkg-query -W -f=' ${db:Status-Status}' "$package" "${package}t64" 2>/dev/null) == *" installed"* ]] || missing+=("$package")
  done
  ((${#missing[@]})) || return 0
  note "these packages are missing: ${missing[*]}"
  if ((EUID)); then
    # Standard input may be carrying samples, so the question goes to the terminal.
    (: </dev/tty) 2>/dev/null || return 1
    read -r -p "Install them with sudo apt-get? [y/N] " answer </dev/tty
    [[ ${answer:-} == [yY]* ]] || return 1
    as_root=(sudo)
  fi
  "${as_root[@]}" apt-get update -qq </dev/null >&2 &&
    "${as_root[@]}" env DEBIAN_FRONTEND=noninteractive apt-get install -y -qq --no-install-recommends "${missing[@]}" </dev/null >/dev/null
}

# make_venv FOLDER PYTHON REQUIREMENT [VENV OPTIONS]: installs the checkout, again whenever pyproject.toml changes.
make_venv() {
  local folder=$1 python=$2 requirement=$3 stamp
  shift 3
  stamp="$requirement $(cksum <"$root/pyproject.toml")"
  if [[ -x $folder/bin/python ]] && grep -qxF "$stamp" "$folder/.installed" 2>/dev/null; then return; fi
  if [[ $python == python3 ]] && ! command -v python3 >/dev/null; then install_packages python3 python3-venv || true; fi
  if ! command -v "$python" >/dev/null; then
    note "there is no $python; install Python 3.11 or later, or name one in the variable PYTHON"
    exit 1
  elif ! "$python" -c 'import sys; sys.exit(sys.version_info < (3, 11))'; then
    note "$python is too old; install Python 3.11 or later, or name one in the variable PYTHON"
    exit 1
  fi
  "$python" -c 'import ensurepip' 2>/dev/null || install_packages python3-venv || exit 1
  note "setting up $folder"
  "$python" -m venv "$@" "$folder" </dev/null
  "$folder/bin/python" -m pip install -q --disable-pip-version-check -e "$requirement" </dev/null >&2
  echo "$stamp" >>"$folder/.installed"
}

graphics=(libegl1 libgl1 libgl1-mesa-dri libx11-6 libxcursor1 libxi6 libxinerama1 libxrandr2)
wayland=(weston libwayland-client0 libwayland-cursor0 libwayland-egl1)
