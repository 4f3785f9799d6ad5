"""What people have saved or pasted, read as JSON values. Nothing in it is evaluated or run."""
