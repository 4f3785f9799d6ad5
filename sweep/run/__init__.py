"""All the I/O of a sweep: what is sent when, to which gateway, and how its attempts are stored."""
