"""Reading the job from each CI service's environment variables."""
