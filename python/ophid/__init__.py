"""ophid compiles ordinary Python modules to portable C extensions."""
