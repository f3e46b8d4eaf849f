"""A broker on this machine: its Unix socket, the holds taken there, and its slabs as this process maps them.

`session` is the way in.
"""
