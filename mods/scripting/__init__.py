"""Python scripts: the API that they are written against, and the runner that hosts drive."""
