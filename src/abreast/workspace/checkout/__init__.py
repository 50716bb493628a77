"""Getting the files of a revision into a slot."""
