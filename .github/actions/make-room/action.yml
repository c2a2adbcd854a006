name: make room
description: >-
  A hosted runner promises 14 GB of disk, and each CUDA build of torch takes about 6. A cell cannot
  take the CPU build, because it is pinned to what PyPI offered on a date.
runs:
  using: composite
  steps:
    - shell: bash
      run: sudo rm -rf /usr/share/dotnet /usr/local/lib/android /usr/local/.ghcup && df -h .
