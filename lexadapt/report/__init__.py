"""HTML reports, SVG plots and result tables, rendered from typed results."""
