"""Gather, draw and write the report. `write.write_report` is the step that does it all."""
