# SPDX-License-Identifier: MIT
"""tieremu survey: a cluster's memory use, from its own records, and what a pool would save."""
