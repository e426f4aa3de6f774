"""Plan, preflight, run, finish: the only room that knows the whole story."""
