.PHONY: golden

golden: install ## write tests/golden/verdicts.txt again, after a change of the rules version
	$(BIN)/python -m tests.golden.corpus
