"""Text, HTML, plots and widgets, made from `Result`s alone."""
