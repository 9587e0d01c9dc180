"""Where the stages run: on Ray, or in this process and a process pool. The results are the same."""
