"""youden calibrate"""
