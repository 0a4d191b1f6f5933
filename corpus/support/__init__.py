"""Errors, files, progress, threads and resumable jobs."""
