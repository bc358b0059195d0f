"""Protocols, statistics, the result store and the runner that every paper shares."""
