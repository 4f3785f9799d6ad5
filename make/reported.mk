.PHONY: reported-bugs

reported-bugs: install ## sweep re-enactments of reported bugs; print the share caught (ARGS: batches or ids)
	$(BIN)/python -m tests.reported.score $(ARGS)
