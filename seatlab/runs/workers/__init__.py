"""Spread a pilot's sessions over processes and machines.

The process that runs the command coordinates: it alone has the models, the journals and the folder's
database. A worker plays whole sessions on a scratch database, asks the coordinator for each model reply,
and hands every finished session back.
"""
