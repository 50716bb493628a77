"""From samples to a report. Pure: it starts no process and reads no file or clock."""
