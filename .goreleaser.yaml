version: 2
project_name: skiff
builds:
  - env: [CGO_ENABLED=0]
    goos: [linux, darwin, windows]
    goarch: [amd64, arm64]
    flags: [-trimpath]
    ldflags: ["-s -w -X skiff/internal/cli.version={{ .Version }}"]
    mod_timestamp: "{{ .CommitTimestamp }}"
archives:
  # action.sh knows these names. They have no version, so that the latest release has a fixed address.
  - name_template: "skiff_{{ .Os }}_{{ .Arch }}"
    files: [LICENSE, README.md, docs/*, examples]
    format_overrides:
      - goos: windows
        formats: [zip]
checksum:
  name_template: checksums.txt
