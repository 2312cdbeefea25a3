"""Serves calls that were written for NumPy and SciPy, for the launcher and the SciPy backend.

    stand_in      answers a small call at once with the library's own function
    router        asks the rule about any other, and times it
    transforms,   read a call's arguments, and decline all that the library might refuse, warn
    spectra,      about or answer in another way
    filters
    jobs          runs it on the daemon, into an ordinary array

Each loads only when the one above first needs it, so a program pays for no more than it uses.
"""
