"""What `distrolearn bench` measures. `report` lists the sections."""
