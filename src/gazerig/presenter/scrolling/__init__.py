"""Stimuli that scroll: long texts, saved web pages and PDFs."""
