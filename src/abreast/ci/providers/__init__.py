"""Reading what each CI service says about the job."""
