"""The program that runs inside every sandbox, so that commands behave alike in all of them.

It is a zip archive that runs on the sandbox's Python: 3.9 or later, standard library only.
"""
