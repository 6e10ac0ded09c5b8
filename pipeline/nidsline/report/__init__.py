"""The HTML report. `site.render` turns the plain data of `results.Results` into its files."""
