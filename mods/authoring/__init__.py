"""Starting a mod, and testing one."""
