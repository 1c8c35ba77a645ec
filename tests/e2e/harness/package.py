"""The Debian package of the build under test, and machines to install it on."""

import subprocess
from pathlib import Path

from harness.lab import Lab

# Run in a mount namespace, this gives it an empty dpkg database, and system folders that it may change.
OWN_SYSTEM = """
    for folder in /usr/local/bin /var/lib /var/log /run; do mount -t tmpfs none $folder; done
    for folder in etc usr; do
      mkdir -p /var/lib/$folder/{upper,work}
      mount -t overlay -o lowerdir=/$folder,upperdir=/var/lib/$folder/upper,workdir=/var/lib/$folder/work none /$folder
    done
    mkdir -p /var/lib/dpkg/{info,updates} /run/systemd/system
    touch /var/lib/dpkg/status
    rm -rf /usr/sbin/policy-rc.d /etc/dpkg/dpkg.cfg.d /etc/troupe.d
"""


def build_folder(lab: Lab) -> Path:
    return Path(lab.binary).parent.parent


def build_package(lab: Lab, folder: Path) -> Path:
    words = ["cpack", "--config", build_folder(lab) / "CPackConfig.cmake", "-B", folder]
    subprocess.run(words, check=True)
    [made] = folder.glob("*.deb")
    return made
