"""The kind of target that a table suggests, for a starter spec."""
