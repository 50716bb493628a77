"""Running as a CI job: detecting the job, its steps, and publishing its report."""
