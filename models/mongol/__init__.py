"""A labelled corpus in traditional Mongolian script, projected from a Cyrillic one."""
