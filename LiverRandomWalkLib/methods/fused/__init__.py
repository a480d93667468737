"""The default method: two small nets and the walker."""
