"""Many runs, on local processes or on Ray."""
