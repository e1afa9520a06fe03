"""Where rule sets come from: presets, files and the store."""
