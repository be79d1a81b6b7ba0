"""The loop: finding what moved, committing decisions, admitting effects to slots and running them durably."""
