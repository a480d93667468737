"""Files in and out. Conventions of file formats end here."""
