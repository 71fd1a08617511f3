@echo off
rem Sets up whatever is missing, then runs ruff, mypy and pytest. Arguments go to pytest.
setlocal
call "%~dp0environment.cmd" [test]
if %errorlevel% neq 0 exit /b 1
cd /d "%root%"
"%venv%\Scripts\ruff.exe" check
if %errorlevel% neq 0 exit /b 1
"%venv%\Scripts\ruff.exe" format --check --quiet
if %errorlevel% neq 0 exit /b 1
"%venv%\Scripts\python.exe" -m mypy
if %errorlevel% neq 0 exit /b 1
"%venv%\Scripts\python.exe" -m pytest -q -n auto --maxprocesses 4 --dist worksteal %*
exit /b %errorlevel%
