"""The distributions that a target may have. Nothing outside this folder knows one."""
