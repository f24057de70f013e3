"""youden recalibrate"""
