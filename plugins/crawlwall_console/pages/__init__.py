"""The pages. The app takes the `router` of each module here."""
