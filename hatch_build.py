"""Give editable installs the wheel's layout, using git-ignored directory links."""

import sys
from pathlib import Path
from typing import Any

from hatchling.builders.hooks.plugin.interface import BuildHookInterface


class LinkFolders(BuildHookInterface):
    def initialize(self, version: str, build_data: dict[str, Any]) -> None:
        if version != "editable":
            return
        for folder, package in self.build_config.target_config["sources"].items():
            source, link = Path(self.root, folder), Path(self.root, "_editable", package)
            link.parent.mkdir(exist_ok=True)
            link.unlink(missing_ok=True)
            if sys.platform == "win32":  # A junction, unlike a symlink, needs no privilege.
                import _winapi

                _winapi.CreateJunction(str(source), str(link))
            else:
                link.symlink_to(source)
