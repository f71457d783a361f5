"""The SQL store. The journal and the ledger are the truth; all else can be made again."""
