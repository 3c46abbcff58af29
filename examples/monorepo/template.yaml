AWSTemplateFormatVersion: "2010-09-09"
Transform: AWS::Serverless-2016-10-31
Description: Three TypeScript functions, two of which share a package

Globals:
  Function:
    Runtime: nodejs22.x
    Handler: app.handler

Resources:
  Quote:
    Type: AWS::Serverless::Function
    Metadata:
      BuildMethod: esbuild
    Properties:
      CodeUri: functions/quote
      Events:
        Request:
          Type: HttpApi
          Properties: {Method: get, Path: /quote}

  Checkout:
    Type: AWS::Serverless::Function
    Metadata:
      BuildMethod: esbuild
    Properties:
      CodeUri: functions/checkout
      Events:
        Request:
          Type: HttpApi
          Properties: {Method: post, Path: /checkout}

  Health:
    Type: AWS::Serverless::Function
    Metadata:
      BuildMethod: esbuild
    Properties:
      CodeUri: functions/health
      Events:
        Request:
          Type: HttpApi
          Properties: {Method: get, Path: /health}
